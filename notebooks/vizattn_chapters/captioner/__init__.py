"""The captioner and its data, which the chapters `caption_maps` and `boosted` share."""
