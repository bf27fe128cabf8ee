"""The captioner of the chapter `boosted`, and what that shares with `caption_maps`."""
