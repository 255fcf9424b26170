"""Correcting a result. Every edit is a function from one immutable `Draft` to the next."""
