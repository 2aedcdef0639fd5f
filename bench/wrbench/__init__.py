"""WRBench: does the world go on while the camera looks away?"""
