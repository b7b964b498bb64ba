"""Tables, files and streams, as chunks of named columns."""
