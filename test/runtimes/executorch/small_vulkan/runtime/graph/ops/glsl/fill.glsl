#version 450 core
layout(local_size_x = 1) in;
void main() {}
