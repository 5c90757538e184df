"""The one grower, from roots to frozen nodes."""
