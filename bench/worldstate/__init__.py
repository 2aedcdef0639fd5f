"""WorldState-Bench: does a video model obey hidden state?"""
