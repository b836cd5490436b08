"""Reading the pictures that people bring. Start at `readers`. See docs/importing.md."""
