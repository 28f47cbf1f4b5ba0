"""Reading and writing files as people really save them: text, YAML, tables and attachments."""
