# The sample profile from its photos, without the packaged bank's rounding to 4 bits.
version: 1
base: sample
