"""The public questions, and the ``Derivation`` that each returns."""
