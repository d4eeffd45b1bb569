// Package promises tries the five promises where tags go missing, calls are refused for good, and people make mistakes.
package promises
