"""Beam search over sequences of word numbers, for any score that is a sum over cells."""
