"""How much one file may take."""

MEMORY_MB, SECONDS = 2000, 300
CHARACTERS = 50_000_000
PAGES, PAGE_CHARACTERS = 10_000, 500_000
UNPACKED_MB = 120  # of an Office file's XML
