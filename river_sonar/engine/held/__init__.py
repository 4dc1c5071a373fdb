"""What becomes of a reading while an incident holds it: is it worse, back or settled?"""
