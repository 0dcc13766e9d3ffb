"""Operations: each is declared once, and every surface derives from the declaration."""
