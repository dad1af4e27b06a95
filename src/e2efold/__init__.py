"""RNA structure prediction: E2Efold-3D and DEBFold."""
