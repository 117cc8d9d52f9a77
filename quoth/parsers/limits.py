"""How much one file may take."""

MAX_FILE_BYTES = 500 * 2**20
MEMORY_MB, SECONDS = 2000, 300  # with OCR, the time starts again at each page
CHARACTERS = 50_000_000
PAGES, PAGE_CHARACTERS = 10_000, 500_000
PIXELS, SCANNED_PAGES = 120_000_000, 1000
PICTURES = 500  # that differ, among text. Any more get a warning
UNPACKED_MB = 120  # of an Office file's XML
