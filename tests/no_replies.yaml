# The model of every test that names none. It answers nothing, and so downloads nothing.
