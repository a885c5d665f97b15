"""Side-by-side timings, from arrays to a checked answer. Run: python -m benchmarks --help"""
