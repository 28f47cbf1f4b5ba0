"""What a model sees: loading, compaction, and explaining both."""
