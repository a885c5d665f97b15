"""The search on a PyTorch device. All but ``choice.py`` import PyTorch."""
