// Package text helps with what people read: it colours a terminal, and finds what a misspelt word was meant to be.
package text

import "strings"

// Closest returns the candidate that word most likely misspells, or "" if none is near.
func Closest(word string, candidates []string) string {
	best, bestDistance := "", min(len(word)/3, 3)+1
	for _, candidate := range candidates {
		if d := Distance(word, candidate); d < bestDistance || d == bestDistance && best != "" && candidate < best {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// OneOf words a fix for a word that should have been one of the candidates.
func OneOf(word string, candidates []string) string {
	if closest := Closest(word, candidates); closest != "" {
		return "did you mean " + closest + "?"
	}
	return "use one of " + strings.Join(candidates, ", ")
}

// Distance counts the insertions, deletions, substitutions and swaps of neighbours
// between two words, whatever their case. Words of very different length are far apart.
func Distance(a, b string) int {
	if gap := max(len(a)-len(b), len(b)-len(a)); gap > 4 {
		return gap
	}
	a, b = strings.ToLower(a), strings.ToLower(b)
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, previous, row = previous, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			substitution := previous[j-1]
			if a[i-1] != b[j-1] {
				substitution++
			}
			row[j] = min(substitution, previous[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
