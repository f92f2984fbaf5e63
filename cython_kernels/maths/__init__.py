"""Inline arithmetic on SIMD vectors."""
