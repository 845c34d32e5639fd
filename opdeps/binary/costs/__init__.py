"""Records what each operator and dtype costs in a full build, from that build's machine code."""
