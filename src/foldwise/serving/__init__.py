"""An HTTP server for a saved model. An exported package carries it too."""
