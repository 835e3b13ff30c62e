"""Audio sources: recordings and capture devices, decoded to 16 kHz mono on a continuous timeline."""
