"""RhoFold+ (Shen et al. 2024), the authors' release of E2Efold-3D."""
