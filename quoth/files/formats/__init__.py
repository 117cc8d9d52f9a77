"""Each format as the text that a person sees. Libraries read, and these steps mend what they would lose."""
