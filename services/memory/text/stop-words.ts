/** These English words say nothing about a topic. Apostrophes are already gone when a word is looked up. */
export const STOP_WORDS: ReadonlySet<string> = new Set(
  `a about after again all also am an and any are arent as at be because been before being both but by can cannot cant
  could couldnt did didnt do does doesnt doing dont during each for from had hadnt has hasnt have havent having he her
  here hers herself him himself his how i if im in into is isnt it its itself ive just me more most my myself no nor
  not of on once only or other our ours ourselves own same she should shouldnt so some such than that the their theirs
  them themselves then there these they theyre theyve this those through to too until us very was wasnt we were werent
  weve what when where which while who whom whose why will with wont would wouldnt you youd youll your youre yours
  yourself youve`.split(/\s+/),
);
