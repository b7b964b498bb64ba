"""How good is this fit, really?"""
