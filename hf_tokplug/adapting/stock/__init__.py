"""What extend, trim and transplant share. `adapt.py` has the stages in their order."""
