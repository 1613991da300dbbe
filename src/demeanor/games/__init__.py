"""Payoffs, scripted strategies, the game prompt, and reading a move from a reply.

A side's moves are a string such as "CCD": C cooperates and D defects.
"""
