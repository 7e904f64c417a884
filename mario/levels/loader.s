; The 6502 code that makes Super Mario Bros. play a level from a machine's level memory.
; patch.py gives the names, and says where the game jumps here. memory.py lays out the data.
;
; Save states hold addresses within this code. A change to it needs a new version of them.

; As the game sets up an area. It is the exit room if Mario is to rise out of a pipe.
load_room:
        ldx #0
        lda ENTRANCE
        beq read_header
        ldx #HEADER_SIZE
read_header:
        stx ROOM
        lda HEADERS + area,x
        sta AREA_TYPE
        lda HEADERS + colours,x
        sta COLOURS
        lda HEADERS + style,x
        sta STYLE
        lda HEADERS + scenery,x
        sta SCENERY
        lda HEADERS + backdrop,x
        sta BACKDROP
        lda HEADERS + things_low,x
        sta THING
        lda HEADERS + things_high,x
        sta THING + 1
        lda HEADERS + world
        sta WORLD
        lda HEADERS + clock
        sta CLOCK_SETTING
        rts

; As the game puts Mario in the area.
place_mario:
        lda ENTRANCE
        bne placed
        lda HEADERS + start_x
        sta MARIO_X
        lda HEADERS + start_y
        sta MARIO_Y
placed: jmp game_colour_mario

; The zero flag is left set if the screen may scroll.
read_scroll_lock:
        ldy ROOM
        lda SCREEN_LEFT_X
        cmp HEADERS + stop_x,y
        lda SCREEN_LEFT_PAGE
        sbc HEADERS + stop_page,y
        lda SCROLL_LOCK
        bcc short_of_stop
        lda #1
short_of_stop:
        rts

; Once for each column, some way ahead of the screen. The game has put its scenery in the buffer.
load_column:
        ldy ROOM
        lda PAGE
        cmp HEADERS + last_page,y
        bcc within_room
        lda HEADERS + last_page,y
within_room:
        clc
        adc HEADERS + columns_high,y
        sta COLUMN + 1
        jsr column_x
        sta COLUMN
        ldy #0
next_block:
        lda (COLUMN),y
        beq block_done
        sta COLUMN_BUFFER,y
        jsr wake_block
block_done:
        iny
        cpy #ROWS
        bne next_block

        lda (COLUMN),y                  ; after the blocks, the y of a piranha's pipe
        beq no_piranha
        jsr find_slot
        bcs no_piranha
        lda #PIRANHA
        jsr fill_slot
        lda (COLUMN),y
        sta ENEMY_Y,x
        lda ENEMY_X,x
        ora #8                          ; in the middle of the pipe
        sta ENEMY_X,x
        jsr game_begin_piranha
no_piranha:
        iny                             ; then whether Bowser is near
        lda (COLUMN),y
        beq no_bowser
        lda #BOWSERS_COLOURS
        sta NEXT_UPLOAD
no_bowser:
        iny                             ; then the width of a whirlpool, from the column before
        lda (COLUMN),y
        beq column_done
        ldx NEXT_WHIRLPOOL
        sta WHIRLPOOL_WIDTH,x
        jsr column_x
        sec
        sbc #16
        sta WHIRLPOOL_X,x
        lda PAGE
        sbc #0
        sta WHIRLPOOL_PAGE,x
        inx
        cpx #WHIRLPOOLS
        bcc whirlpool_listed
        ldx #0
whirlpool_listed:
        stx NEXT_WHIRLPOOL
column_done:
        rts

; Some blocks need more than their place in the buffer. A is the block, and Y, which is kept, its row.
wake_block:
        cmp #CANNON
        beq wake_cannon
        cmp #SPRING
        beq wake_spring
        cmp #BRICK_COINS
        beq wake_coins
        cmp #PLAIN_BRICK_COINS
        beq wake_coins
        cmp #POLE_BALL
        bne awake
        jmp game_raise_flag
wake_coins:
        lda #0
        sta COINS_TIMED
awake:  rts

wake_cannon:
        lda AREA_TYPE
        beq awake                       ; under water, the cannons' list is of whirlpools
        ldx NEXT_CANNON
        lda PAGE
        sta CANNON_PAGE,x
        jsr column_x
        sta CANNON_X,x
        jsr row_y
        sta CANNON_Y,x
        inx
        cpx #CANNONS
        bcc cannon_listed
        ldx #0
cannon_listed:
        stx NEXT_CANNON
        rts

wake_spring:
        jsr find_slot                   ; with none free it takes the power-up's, or Mario would stick
        lda #SPRING_KIND
        jsr fill_slot
        jsr row_y
        sta ENEMY_Y,x
        sta SPRING_Y,x
        rts

; X becomes a free slot for an enemy. If the carry is set there is none, and X is the power-up's.
find_slot:
        ldx #0
try_slot:
        clc
        lda ENEMY_FLAG,x
        beq slot_found
        inx
        cpx #SLOTS
        bne try_slot
slot_found:
        rts

; Slot X gets a thing of kind A, in this column.
fill_slot:
        sta ENEMY_KIND,x
        lda PAGE
        sta ENEMY_PAGE,x
        jsr column_x
        sta ENEMY_X,x
show_slot:
        lda #1
        sta ENEMY_Y_SCREEN,x
        sta ENEMY_FLAG,x
        rts

column_x:
        lda COLUMN_IN_PAGE
        jmp times_16
row_y:  tya
        clc
        adc #2                          ; the status bar
times_16:
        asl
        asl
        asl
        asl
        rts

; On every frame, for each free slot X. THING points at the next thing's x, page, y and kind.
load_thing:
        lda SCREEN_RIGHT_X
        clc
        adc #AHEAD
        pha
        lda SCREEN_RIGHT_PAGE
        adc #0
        sta SCRATCH
        pla
        ldy #0
        cmp (THING),y
        iny
        lda SCRATCH
        sbc (THING),y
        bcs thing_due
        cpx #SLOTS
        bcs not_now
        jmp game_feed_frenzy
thing_due:
        ldy #3
        lda (THING),y
        cmp #FLYING_CHEEP_FRENZY
        bcc needs_slot
        cmp #STOP_FRENZY
        bcc begin_frenzy
        bne needs_slot
        sta ENEMY_KIND,x
        jsr game_begin_enemy
        jmp next_thing
begin_frenzy:
        sta FRENZY
next_thing:
        lda THING
        clc
        adc #4
        sta THING
        bcc load_thing
        inc THING + 1
        jmp load_thing
not_now:
        rts

needs_slot:
        lda MARIO_STATE                 ; as he enters, the first screen gets its things too
        cmp #ENTERING
        beq in_time
        ldy #0
        lda (THING),y
        cmp SCREEN_RIGHT_X
        iny
        lda (THING),y
        sbc SCREEN_RIGHT_PAGE
        bcc next_thing                  ; its place came into sight while no slot was free
in_time:
        cpx #SLOTS
        bcs not_now
        ldy #3
        lda (THING),y
        cmp #LAKITU
        beq before_lakitu
        cmp #BOWSER
        beq needs_two_slots
        cmp #LONG_FIREBAR
        bne begin_thing
needs_two_slots:
        jsr show_slot
        jsr find_slot
        ldx SLOT
        lda #0
        sta ENEMY_FLAG,x
        bcc begin_thing
        rts
before_lakitu:
        lda FRENZY                      ; the game would let no Lakitu into another's frenzy
        cmp #SPINY_KIND
        beq begin_thing
        lda #0
        sta FRENZY
begin_thing:
        jsr show_slot
        ldy #0
        lda (THING),y
        sta ENEMY_X,x
        iny
        lda (THING),y
        sta ENEMY_PAGE,x
        iny
        lda (THING),y
        sta ENEMY_Y,x
        iny
        lda (THING),y
        cmp #SPINY
        beq begin_spiny
        sta ENEMY_KIND,x
        jsr game_begin_enemy
        jmp thing_begun
begin_spiny:
        lda #GOOMBA                     ; the game's own begin only as Lakitu's eggs
        sta ENEMY_KIND,x
        jsr game_begin_enemy
        lda #SPINY_KIND
        sta ENEMY_KIND,x
thing_begun:
        lda THING
        clc
        adc #4
        sta THING
        bcc thing_done
        inc THING + 1
thing_done:
        rts

; As the score changes. Coins that lie closer than in any real stage can be taken on every frame, and
; their updates of the status bar would then overrun the queue for the picture, and crash the game.
show_score:
        ldy QUEUE_LENGTH
        cpy #QUEUE_HALF_FULL
        bcs queue_busy
        jmp game_show_numbers
queue_busy:
        rts
