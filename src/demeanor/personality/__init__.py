"""Inventories and their scoring; profiles, conditions and the persona text."""
