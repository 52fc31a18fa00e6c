"""How much is too much. docs/flow-format.md lists these for users."""

MEGABYTE = 1_000_000

FILE_BYTES = 5 * MEGABYTE
VALUE_BYTES = 5 * MEGABYTE
REQUEST_BYTES = 16 * MEGABYTE
NODES = 20_000
JSON_DEPTH = 100
TEMPLATE_FUEL = 1_000_000
