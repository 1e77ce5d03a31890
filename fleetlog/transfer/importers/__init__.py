"""Moving in: the files that people and other tools keep, as records for the gateway.

`files` finds and recognises them, one module per format reads them into a `Harvest` without touching the
gateway, and `delivery` brings a harvest into a workspace and says what happened.
"""
