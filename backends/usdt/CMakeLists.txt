target_sources(gcevents_runtime PRIVATE usdt.cpp)
