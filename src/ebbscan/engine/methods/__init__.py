"""The steps of Canopy, AMF-IDBSCAN, IDBSCAN, DMDBSCAN and VMDBSCAN. All distances are Euclidean."""
