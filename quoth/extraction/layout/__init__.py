"""What a page's arrangement says of a value: its label, its column and its place."""
