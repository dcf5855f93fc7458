"""The parts of `foldwise compare`: finding the two models, listing what changed, and writing Markdown."""
