"""Web pages and e-mail."""
