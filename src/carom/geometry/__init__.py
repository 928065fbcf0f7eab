"""Tests of one element against one: scalar functions on tuples, without SIMD or allocation."""
