"""Pictures, figures and computed sentences for the chapters `competition` and `depth`."""
