"""The probe behind `split.group: auto` and `split.time: auto`: would a random split flatter the scores?"""
