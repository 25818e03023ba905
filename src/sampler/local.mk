if HAVE_SAMPLER
endif
