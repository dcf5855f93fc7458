"""The front door for Python: `foldwise.fit`, its result, and the scikit-learn estimators."""
