"""The vocabulary that all other packages share: operator names, dtypes, conditions and facts."""
