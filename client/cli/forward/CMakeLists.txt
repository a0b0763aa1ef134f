# xlact forward.
