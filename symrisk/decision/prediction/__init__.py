"""Predicting a response from inputs. The problem's ``prior`` holds their joint law, and its ``target`` the response."""
