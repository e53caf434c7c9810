def refine(search):
    pass
