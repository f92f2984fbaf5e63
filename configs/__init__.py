"""The configs of the library, with their data."""
