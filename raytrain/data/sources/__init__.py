"""Where reviews come from: files, downloads and the generator."""
