// Package newgame tests what a newcomer does: installing Muster, starting a game and following
// the tutorial, all outside the checkout. The installs have the build tag accept.
package newgame
