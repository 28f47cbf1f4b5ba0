"""From a plan file to checked Programs."""
